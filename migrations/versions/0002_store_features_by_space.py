"""Store features by image and feature space, and keep users' embedders."""

import hashlib
import secrets
import uuid

import sqlalchemy as sa
from alembic import op

from facespace.store.first_format import ORIENTATION_MARKS, box_without_xmp

revision = "0002"
down_revision = "0001"

_ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
_JSON = sa.JSON(none_as_null=True)


def upgrade() -> None:
    _create_embedders()
    _name_each_gallerys_space()
    _move_features_out_of_images()
    _stamp_revisions()
    _mark_refits()
    _create_tombstones()
    _create_visits()
    _create_unknown_faces()
    _describe_subjects()
    _turn_boxes_back_from_xmp()
    _create_dismissals()
    _create_thumbnails()


def _create_embedders() -> None:
    op.create_table(
        "embedders",
        sa.Column("id", _ID, nullable=False),
        sa.Column("uuid", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("sha256", sa.Text(), nullable=False),
        sa.Column("scaling", _JSON, nullable=False),
        sa.Column("size", sa.Integer(), nullable=False),
        sa.Column("population", _JSON, nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_embedders")),
        sa.UniqueConstraint("name", name=op.f("uq_embedders_name")),
    )
    op.create_table(
        "embedder_parts",
        sa.Column("id", _ID, nullable=False),
        sa.Column("embedder_id", _ID, nullable=False),
        sa.Column("content", sa.LargeBinary(), nullable=False),
        _reference("embedder_parts", "embedder_id", "embedders", "CASCADE"),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_embedder_parts")),
    )
    op.create_index(op.f("ix_embedder_parts_embedder_id"), "embedder_parts", ["embedder_id"])


def _name_each_gallerys_space() -> None:
    with op.batch_alter_table("galleries") as galleries:
        galleries.add_column(sa.Column("embedder", sa.Text()))
        galleries.add_column(sa.Column("next_embedder", sa.Text()))
        galleries.add_column(sa.Column("space", sa.Text()))
        galleries.drop_column("recomputing")
    op.execute("UPDATE galleries SET embedder = 'sface' WHERE kind = 'embedding'")
    op.execute("UPDATE galleries SET space = COALESCE(embedder, kind) || '/' || pipeline_version")
    with op.batch_alter_table("galleries") as galleries:
        galleries.alter_column("space", nullable=False)


def _move_features_out_of_images() -> None:
    op.create_table(
        "features",
        sa.Column("id", _ID, nullable=False),
        sa.Column("image_id", _ID, nullable=False),
        sa.Column("space", sa.Text(), nullable=False),
        sa.Column("spacer", sa.LargeBinary(), nullable=False),
        sa.Column("vector", sa.LargeBinary()),
        _reference("features", "image_id", "images", "CASCADE"),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_features")),
        sa.UniqueConstraint("image_id", "space", name=op.f("uq_features_image_id_space")),
    )
    op.execute(
        "INSERT INTO features (image_id, space, spacer, vector) "
        "SELECT images.id, galleries.space, images.spacer, images.features FROM images "
        "JOIN subjects ON subjects.id = images.subject_id "
        "JOIN galleries ON galleries.id = subjects.gallery_id ORDER BY images.id"
    )
    with op.batch_alter_table("images") as images:
        images.drop_column("features")
        images.drop_column("pipeline_version")


def _stamp_revisions() -> None:
    op.add_column(
        "galleries", sa.Column("stamp", sa.BigInteger(), nullable=False, server_default="0")
    )
    op.execute(f"UPDATE galleries SET stamp = {secrets.randbits(63)}")
    _create_by_revision("past_revisions", sa.Column("stamp", sa.BigInteger(), nullable=False))


def _create_dismissals() -> None:
    owners = {"subject_id": "subjects", "image_id": "images", "other_subject_id": "subjects"}
    op.create_table(
        "dismissals",
        sa.Column("id", _ID, nullable=False),
        *(sa.Column(name, _ID, nullable=name != "subject_id") for name in owners),
        *(_reference("dismissals", name, table, "CASCADE") for name, table in owners.items()),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_dismissals")),
    )
    for name in owners:
        op.create_index(op.f(f"ix_dismissals_{name}"), "dismissals", [name])


def _create_thumbnails() -> None:
    """They are filled in as the features are recomputed, which reads every image anyway."""
    op.create_table(
        "thumbnails",
        sa.Column("id", _ID, nullable=False),
        sa.Column("image_id", _ID, nullable=False),
        sa.Column("spacer", sa.LargeBinary(), nullable=False),
        sa.Column("content", sa.LargeBinary(), nullable=False),
        _reference("thumbnails", "image_id", "images", "CASCADE"),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_thumbnails")),
        sa.UniqueConstraint("image_id", name=op.f("uq_thumbnails_image_id")),
    )


def _mark_refits() -> None:
    op.add_column("models", sa.Column("refit_of", sa.Integer()))


def _create_tombstones() -> None:
    op.add_column(
        "galleries",
        sa.Column("cutoff_revision", sa.BigInteger(), nullable=False, server_default="0"),
    )
    _create_by_revision(
        "tombstones",
        sa.Column("subject_id", _ID),
        sa.Column("kept_until", sa.Double(), nullable=False),
        sa.Column("spacer", sa.LargeBinary(), nullable=False),
        sa.Column("secret", sa.LargeBinary(), nullable=False),
        sa.Column("hashes", sa.LargeBinary(), nullable=False),
        _reference("tombstones", "subject_id", "subjects", "SET NULL"),
    )


def _create_visits() -> None:
    for setting in (
        sa.Column("require_live", sa.Boolean(), nullable=False, server_default=sa.false()),
        sa.Column("keep_visits_days", sa.Double(), nullable=False, server_default="0"),
        sa.Column("keep_unknown_days", sa.Double(), nullable=False, server_default="0"),
    ):
        op.add_column("galleries", setting)
    _create_by_hour(
        "visits",
        [sa.Column("subject_id", _ID), _reference("visits", "subject_id", "subjects", "CASCADE")],
        [sa.Column("evidence", _JSON, nullable=False)],
    )
    op.create_index(op.f("ix_visits_gallery_id_id"), "visits", ["gallery_id", "id"])
    op.create_index(op.f("ix_visits_subject_id_hour"), "visits", ["subject_id", "hour"])


def _create_unknown_faces() -> None:
    _create_by_hour(
        "unknown_faces",
        [
            sa.Column("uuid", sa.Text(), nullable=False),
            sa.Column("visit_id", _ID),
            sa.Column("visitor", sa.Text()),
            sa.Column("space", sa.Text(), nullable=False),
            _reference("unknown_faces", "visit_id", "visits", "SET NULL"),
            sa.UniqueConstraint("uuid", name=op.f("uq_unknown_faces_uuid")),
        ],
        [
            sa.Column("box", _JSON, nullable=False),
            sa.Column("merit", sa.Double(), nullable=False),
            sa.Column("vector", sa.LargeBinary(), nullable=False),
            sa.Column("content", sa.LargeBinary(), nullable=False),
        ],
    )
    op.create_index(op.f("ix_unknown_faces_visit_id"), "unknown_faces", ["visit_id"])
    op.create_index(
        op.f("ix_unknown_faces_gallery_id_visitor_hour"),
        "unknown_faces",
        ["gallery_id", "visitor", "hour"],
    )


def _create_by_hour(
    table: str, others: list[sa.schema.SchemaItem], personal: list[sa.schema.SchemaItem]
) -> None:
    op.create_table(
        table,
        sa.Column("id", _ID, nullable=False),
        sa.Column("gallery_id", _ID, nullable=False),
        *others,
        sa.Column("hour", sa.Integer(), nullable=False),
        sa.Column("spacer", sa.LargeBinary(), nullable=False),
        sa.Column("started_at", sa.Double(), nullable=False),
        sa.Column("ended_at", sa.Double(), nullable=False),
        sa.Column("source", sa.Text()),
        *personal,
        _reference(table, "gallery_id", "galleries", "CASCADE"),
        sa.PrimaryKeyConstraint("id", name=op.f(f"pk_{table}")),
    )
    op.create_index(op.f(f"ix_{table}_gallery_id_hour"), table, ["gallery_id", "hour"])


def _reference(table: str, column: str, parent: str, ondelete: str) -> sa.ForeignKeyConstraint:
    return sa.ForeignKeyConstraint(
        [column], [f"{parent}.id"], name=op.f(f"fk_{table}_{column}"), ondelete=ondelete
    )


def _describe_subjects() -> None:
    op.add_column("subjects", sa.Column("uuid_bucket", sa.Integer()))
    op.add_column("subjects", sa.Column("uuid", sa.Text()))
    op.add_column("subjects", sa.Column("display_name", sa.Text()))
    op.add_column("subjects", sa.Column("metadata", _JSON))
    connection, rows = op.get_bind(), []
    for subject_id in connection.scalars(sa.text("SELECT id FROM subjects")).all():
        drawn = str(uuid.uuid4())
        bucket = int.from_bytes(hashlib.blake2b(drawn.encode(), digest_size=2).digest())
        rows.append({"id": subject_id, "uuid": drawn, "bucket": bucket})
    if rows:
        fill = "UPDATE subjects SET uuid = :uuid, uuid_bucket = :bucket WHERE id = :id"
        connection.execute(sa.text(fill), rows)
    with op.batch_alter_table("subjects") as subjects:
        subjects.alter_column("uuid_bucket", nullable=False)
        subjects.alter_column("uuid", nullable=False)
    op.create_index(op.f("ix_subjects_uuid_bucket"), "subjects", ["uuid_bucket"])


def _create_by_revision(table: str, *columns: sa.schema.SchemaItem) -> None:
    op.create_table(
        table,
        sa.Column("id", _ID, nullable=False),
        sa.Column("gallery_id", _ID, nullable=False),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        *columns,
        _reference(table, "gallery_id", "galleries", "CASCADE"),
        sa.PrimaryKeyConstraint("id", name=op.f(f"pk_{table}")),
    )
    op.create_index(op.f(f"ix_{table}_gallery_id_revision"), table, ["gallery_id", "revision"])


def _turn_boxes_back_from_xmp() -> None:
    """An orientation in XMP is no longer heeded, so the boxes in such photos move."""
    connection = op.get_bind()
    images = sa.table(
        "images", sa.column("id"), sa.column("box", _JSON), sa.column("content", sa.LargeBinary())
    )
    marks = [sa.literal(mark, sa.LargeBinary()) for mark in ORIENTATION_MARKS]
    if connection.dialect.name == "sqlite":
        places = [sa.func.instr(images.c.content, mark) for mark in marks]
    else:
        places = [sa.func.position(mark.op("IN")(images.c.content)) for mark in marks]
    is_marked = sa.or_(*(place > 0 for place in places))
    for image_id in connection.scalars(sa.select(images.c.id).where(is_marked)).all():
        this = images.c.id == image_id
        box, content = connection.execute(
            sa.select(images.c.box, images.c.content).where(this)
        ).one()
        moved = box_without_xmp(content, box)
        if moved != box:
            connection.execute(images.update().where(this).values(box=moved))
