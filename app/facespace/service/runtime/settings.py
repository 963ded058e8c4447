"""Settings, read from FACESPACE_* environment variables."""

from pathlib import Path
from typing import Annotated

from pydantic import Field, SecretStr, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from facespace.service.text.origins import parse_origins

DATABASE_FILE = "facespace.db"


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="FACESPACE_", env_ignore_empty=True)

    data_dir: Path = Path("facespace-data")
    database_url: SecretStr | None = None
    networks_dir: Path | None = None
    api_key: SecretStr | None = None
    memory_mb: int | None = Field(default=None, gt=0)
    cors_origins: Annotated[tuple[str, ...], NoDecode] = ()
    access_log_days: float = Field(default=90, ge=0, le=36_500)
    """How long entries of the access log are kept. With 0 none are written."""
    heartbeat_file: Path | None = None
    """`watch` touches this file while it runs, as it has no port for a health check to ask."""

    @field_validator("cors_origins", mode="before")
    @classmethod
    def _from_text(cls, value: object) -> object:
        return parse_origins(value) if isinstance(value, str) else value

    @property
    def database_address(self) -> str | Path:
        """The URL that was set, or the SQLite file in the data folder."""
        if self.database_url:
            return self.database_url.get_secret_value()
        return self.data_dir / DATABASE_FILE

    @property
    def lacks_database(self) -> bool:
        """Whether the SQLite file in the data folder is yet to be created."""
        address = self.database_address
        return isinstance(address, Path) and not address.exists()
