"""Settings, read from FACESPACE_* environment variables."""

from pathlib import Path

from pydantic import Field, SecretStr
from pydantic_settings import BaseSettings, SettingsConfigDict

DATABASE_FILE = "facespace.db"


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="FACESPACE_", env_ignore_empty=True)

    data_dir: Path = Path("facespace-data")
    database_url: SecretStr | None = None
    networks_dir: Path | None = None
    api_key: SecretStr | None = None
    memory_mb: int | None = Field(default=None, gt=0)

    @property
    def database_address(self) -> str | Path:
        """The URL that was set, or the SQLite file in the data folder."""
        if self.database_url:
            return self.database_url.get_secret_value()
        return self.data_dir / DATABASE_FILE
