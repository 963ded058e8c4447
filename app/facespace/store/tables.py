"""The schema.

Personal data is erasable because of where it lies. SQLite keeps the start of a row in a b-tree
page, and leaves stale copies of it behind when it rebalances, even with `secure_delete`. The rest
of a row lies in overflow pages, which are never copied and are zeroed when freed. So the
columns marked `_personal` are laid out after a `spacer` one page long, and none is ever indexed:
rows are found through a 16-bit `bucket` of the value, which says next to nothing about it.
"""

import hashlib
import time
from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    UniqueConstraint,
    false,
)
from sqlalchemy.engine.default import DefaultExecutionContext
from sqlalchemy.schema import SchemaItem
from sqlalchemy.types import TypeEngine

SQLITE_PAGE_BYTES = 4096

metadata = MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
    }
)

_Id = BigInteger().with_variant(Integer, "sqlite")
_Json = JSON(none_as_null=True)


def bucket(value: bytes) -> int:
    return int.from_bytes(hashlib.blake2b(value, digest_size=2).digest())


def personal_columns(table: Table) -> list[Column[Any]]:
    return [column for column in table.c if column.info.get("personal")]


def _personal(
    name: str, type_: type[TypeEngine[Any]] | TypeEngine[Any], **options: Any
) -> Column[Any]:
    """A column whose values say something about a person, and so must be erasable."""
    return Column(name, type_, info={"personal": True}, **options)


def _table(name: str, *items: SchemaItem) -> Table:
    personal = [item for item in items if item.info.get("personal")]
    others = [item for item in items if not item.info.get("personal")]
    spacer = [_spacer()] if personal else []
    # Ids are never used again, or a cached face could take a new person's name.
    identity = Column("id", _Id, primary_key=True)
    return Table(name, metadata, identity, *others, *spacer, *personal, sqlite_autoincrement=True)


def _owner(name: str, table: str, *, nullable: bool = False) -> Column[int]:
    return Column(name, _Id, ForeignKey(f"{table}.id", ondelete="CASCADE"), nullable=nullable)


def _created_at() -> Column[float]:
    return Column("created_at", Double, nullable=False, default=time.time)


def _spacer() -> Column[bytes]:
    def fill(context: DefaultExecutionContext) -> bytes:
        return bytes(SQLITE_PAGE_BYTES if context.dialect.name == "sqlite" else 0)

    return Column("spacer", LargeBinary, nullable=False, default=fill)


galleries = _table(
    "galleries",
    Column("name_bucket", Integer, nullable=False),
    Column("kind", Text, nullable=False),
    Column("preparation", _Json),
    Column("pipeline_version", Integer, nullable=False),
    # The embedder's name, and that of the one it is switching to. Null for pixels.
    Column("embedder", Text),
    Column("next_embedder", Text),
    # The feature space whose rows in `features` are searched.
    Column("space", Text, nullable=False),
    Column("false_match_rate", Double, nullable=False),
    Column("require_live", Boolean, nullable=False, server_default=false()),
    Column("keep_visits_days", Double, nullable=False, server_default="0"),
    Column("keep_pictures_days", Double, nullable=False, server_default="0"),
    Column("keep_unknown_days", Double, nullable=False, server_default="0"),
    Column("kiosk_notice", Text),
    # Raised by every change, so that any process can tell that its index is behind.
    Column("revision", BigInteger, nullable=False, default=0),
    # Drawn at random by every change. Two copies of a database can reach the same revision.
    Column("stamp", BigInteger, nullable=False, server_default="0"),
    Column("subject_count", Integer, nullable=False, default=0),
    Column("image_count", Integer, nullable=False, default=0),
    Column("stranger_count", Integer, nullable=False, default=0),
    Column("chosen_model", Integer),
    Column("model_state", Text),
    _created_at(),
    _personal("name", Text, nullable=False),
    Index(None, "name_bucket"),
)

# A known stranger is a subject with one image, whose name is only a label.
subjects = _table(
    "subjects",
    _owner("gallery_id", "galleries"),
    Column("name_bucket", Integer),
    Column("uuid_bucket", Integer, nullable=False),
    Column("is_stranger", Boolean, nullable=False),
    Column("revision", BigInteger, nullable=False),
    # The revision of its oldest image. A model trained before that has not seen the subject.
    Column("enrolled_revision", BigInteger),
    Column("image_count", Integer, nullable=False, default=0),
    _created_at(),
    _personal("name", Text),
    # The id that users see and keep in their own records. An export takes it to other galleries.
    _personal("uuid", Text, nullable=False),
    _personal("display_name", Text),
    _personal("metadata", _Json),
    Index(None, "uuid_bucket"),
    Index(None, "gallery_id", "name_bucket"),
    Index(None, "gallery_id", "revision"),
    Index(None, "gallery_id", "enrolled_revision"),
    Index(None, "gallery_id", "is_stranger", "id"),
)

images = _table(
    "images",
    Column("uuid", Text, nullable=False, unique=True),
    _owner("subject_id", "subjects"),
    Column("digest_bucket", Integer, nullable=False),
    Column("revision", BigInteger, nullable=False),
    _created_at(),
    _personal("digest", LargeBinary, nullable=False),
    _personal("filename", Text, nullable=False),
    _personal("box", _Json, nullable=False),
    _personal("quality", _Json, nullable=False),
    _personal("content", LargeBinary, nullable=False),
    Index(None, "subject_id", "digest_bucket"),
)

# An image has rows in two spaces while its gallery moves from one to the other.
features = _table(
    "features",
    _owner("image_id", "images"),
    Column("space", Text, nullable=False),
    # Null when a later pipeline no longer finds the face.
    _personal("vector", LargeBinary),
    UniqueConstraint("image_id", "space"),
)

# The face of a large image as a small JPEG, since decoding the image again would be slow.
thumbnails = _table(
    "thumbnails",
    _owner("image_id", "images"),
    _personal("content", LargeBinary, nullable=False),
    UniqueConstraint("image_id"),
)

# The networks that users have added. A population holds only averages over many people.
embedders = _table(
    "embedders",
    # Marks its features, since a name can later be given to another network.
    Column("uuid", Text, nullable=False),
    Column("name", Text, nullable=False, unique=True),
    Column("sha256", Text, nullable=False),
    Column("scaling", _Json, nullable=False),
    Column("size", Integer, nullable=False),
    Column("population", _Json, nullable=False),
    _created_at(),
)

# An embedder's ONNX file, in pieces.
embedder_parts = _table(
    "embedder_parts",
    _owner("embedder_id", "embedders"),
    Column("content", LargeBinary, nullable=False),
    Index(None, "embedder_id"),
)

# What has happened to a gallery, without saying to whom. `store.change_log` lists the events.
change_log = _table(
    "change_log",
    _owner("gallery_id", "galleries"),
    Column("revision", BigInteger, nullable=False),
    Column("event", Text, nullable=False),
    # The subject or known stranger who left, and the subject who took their place in a merge.
    Column("subject_id", BigInteger),
    Column("successor_id", BigInteger),
    # The revision of the oldest erased image. Models trained since then have seen it.
    Column("oldest_revision", BigInteger),
    Column("stamp", BigInteger),
    Index(None, "gallery_id", "revision"),
)

# Who was deleted, as keyed hashes, for as long as work that began earlier could add them again.
tombstones = _table(
    "tombstones",
    _owner("gallery_id", "galleries"),
    Column("revision", BigInteger, nullable=False),
    # Set on a subject's former name, which only counts once that subject is deleted.
    Column("subject_id", _Id, ForeignKey("subjects.id", ondelete="SET NULL")),
    Column("kept_until", Double, nullable=False),
    _personal("secret", LargeBinary, nullable=False),
    _personal("hashes", LargeBinary, nullable=False),
    Index(None, "gallery_id", "revision"),
)

models = _table(
    "models",
    _owner("gallery_id", "galleries"),
    Column("version", Integer, nullable=False),
    Column("method", Text, nullable=False),
    Column("params", _Json, nullable=False),
    Column("dimensions", Integer, nullable=False),
    # It was trained on the images that the gallery had at this revision.
    Column("revision", BigInteger, nullable=False),
    Column("subject_count", Integer, nullable=False),
    Column("image_count", Integer, nullable=False),
    Column("training_seconds", Double, nullable=False),
    Column("erased", Boolean, nullable=False, default=False),
    _created_at(),
    # The version that a user trained, whose settings this refit follows.
    Column("refit_of", Integer),
    UniqueConstraint("gallery_id", "version"),
)

# Findings of the audit that a user has called false: an image under its subject, or a pair.
dismissals = _table(
    "dismissals",
    _owner("subject_id", "subjects"),
    _owner("image_id", "images", nullable=True),
    _owner("other_subject_id", "subjects", nullable=True),
    Index(None, "subject_id"),
    Index(None, "image_id"),
    Index(None, "other_subject_id"),
)

# A model's .npz file, in pieces: both databases limit one value to 1 GB.
model_parts = _table(
    "model_parts",
    _owner("model_id", "models"),
    _personal("content", LargeBinary, nullable=False),
    Index(None, "model_id"),
)

# Requests and results hold ids, never names, so erasing a person leaves nothing here.
jobs = _table(
    "jobs",
    Column("uuid", Text, nullable=False, unique=True),
    _owner("gallery_id", "galleries"),
    Column("kind", Text, nullable=False),
    Column("status", Text, nullable=False),
    Column("progress", Double, nullable=False, default=0),
    Column("holder", Text),
    Column("held_until", Double),
    Column("interruptions", Integer, nullable=False, default=0),
    _created_at(),
    Column("finished_at", Double),
    Column("request", _Json, nullable=False),
    Column("error", _Json),
    Column("result", _Json),
    Index(None, "status"),
    Index(None, "gallery_id", "status"),
)

# One row for each file of an import: its work queue first, its report afterwards.
import_files = _table(
    "import_files",
    _owner("job_id", "jobs"),
    _owner("subject_id", "subjects", nullable=True),
    _owner("image_id", "images", nullable=True),
    Column("name_bucket", Integer),
    Column("is_stranger", Boolean, nullable=False),
    Column("outcome", Text),
    Column("code", Text),
    _personal("name", Text),
    _personal("path", Text, nullable=False),
    _personal("filename", Text, nullable=False),
    _personal("digest", LargeBinary),
    _personal("box", _Json),
    _personal("detail", Text),
    _personal("content", LargeBinary),
    Index(None, "job_id", "id"),
    Index(None, "name_bucket"),
    Index(None, "subject_id"),
    Index(None, "image_id"),
)

# The log. An unknown person's visit has no subject, and a known stranger's has that stranger.
visits = _table(
    "visits",
    _owner("gallery_id", "galleries"),
    _owner("subject_id", "subjects", nullable=True),
    # The image that its face became, when someone taught it to the gallery.
    Column("image_id", _Id, ForeignKey("images.id", ondelete="SET NULL")),
    # `ended_at` in whole hours since 1970. Rows are found through it, as names are through buckets.
    Column("hour", Integer, nullable=False),
    _personal("started_at", Double, nullable=False),
    _personal("ended_at", Double, nullable=False),
    _personal("source", Text),
    # The decision's figures, and the frame that it rests on.
    _personal("evidence", _Json, nullable=False),
    Index(None, "gallery_id", "id"),
    Index(None, "gallery_id", "hour"),
    Index(None, "subject_id", "hour"),
    Index(None, "image_id"),
)

# The best face of a visit. Only an unknown visitor's is kept without a row in the log.
pictures = _table(
    "pictures",
    Column("uuid", Text, nullable=False, unique=True),
    _owner("gallery_id", "galleries"),
    _owner("visit_id", "visits", nullable=True),
    # `store.pictures` lists the values of these two.
    Column("shows", Text, nullable=False),
    Column("grade", Integer, nullable=False),
    # The id under which it was last listed. Null until it has been.
    Column("visitor", Text),
    Column("space", Text, nullable=False),
    Column("hour", Integer, nullable=False),
    _personal("started_at", Double, nullable=False),
    _personal("ended_at", Double, nullable=False),
    _personal("source", Text),
    _personal("box", _Json, nullable=False),
    _personal("embedding_length", Double, nullable=False),
    _personal("vector", LargeBinary, nullable=False),
    _personal("content", LargeBinary, nullable=False),
    Index(None, "gallery_id", "shows", "hour"),
    Index(None, "gallery_id", "visitor", "hour"),
    Index(None, "visit_id"),
)

# How each camera is, as its watcher last wrote.
cameras = _table(
    "cameras",
    _owner("gallery_id", "galleries"),
    Column("name", Text, nullable=False),
    Column("state", Text, nullable=False),
    Column("since", Double, nullable=False),
    # A watcher that has died writes nothing, so a row that was not renewed counts as down.
    Column("renewed_at", Double, nullable=False),
    Column("last_frame_at", Double),
    Column("face_size", Integer),
    Column("detail", Text),
    UniqueConstraint("gallery_id", "name"),
)

keys = _table(
    "keys",
    Column("digest", LargeBinary, nullable=False, unique=True),
    Column("scope", Text, nullable=False),
    _owner("gallery_id", "galleries", nullable=True),
    Column("label", Text),
    Column("expires_at", Double),
    _created_at(),
    Index(None, "gallery_id"),
)

# Who looked at or changed what. It holds row numbers, and so no name and no id that users see.
access_log = _table(
    "access_log",
    Column("at", Double, nullable=False),
    Column("key_id", BigInteger),
    Column("key_label", Text),
    Column("action", Text, nullable=False),
    # No foreign key, since the entries of a deleted gallery stay.
    Column("gallery_id", BigInteger),
    Column("subject_id", _Id, ForeignKey("subjects.id", ondelete="SET NULL")),
    Column("request_id", Text),
    Index(None, "at"),
    Index(None, "subject_id"),
)
