"""Keep one log of changes, a log of access, the state of cameras, and pictures of visits."""

import sqlalchemy as sa
from alembic import op

from facespace.store.first_format import box_without_xmp

revision = "0003"
down_revision = "0002"

_ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
_JSON = sa.JSON(none_as_null=True)


def upgrade() -> None:
    _keep_one_log_of_changes()
    _add_cameras()
    _keep_pictures_of_visits()
    _add_access_log()
    op.add_column("keys", sa.Column("expires_at", sa.Double()))
    op.add_column("galleries", sa.Column("kiosk_notice", sa.Text()))
    _convert_boxes_of_waiting_files()
    _date_the_first_evaluations()


def _convert_boxes_of_waiting_files() -> None:
    """An import used to mark the boxes of an export of format 1, and convert them as it went."""
    connection = op.get_bind()
    columns = sa.column("id"), sa.column("box", _JSON), sa.column("content", sa.LargeBinary())
    files = sa.table("import_files", *columns, sa.column("outcome"))
    waiting = sa.select(files.c.id, files.c.box).where(files.c.outcome.is_(None))
    for file_id, box in connection.execute(waiting.where(files.c.box.is_not(None))).all():
        this = files.c.id == file_id
        if box.pop("turned_by_xmp", False):
            content = connection.scalar(sa.select(files.c.content).where(this))
            box = box_without_xmp(content or b"", box)
        connection.execute(files.update().where(this).values(box=box))


def _date_the_first_evaluations() -> None:
    """Release 0.1.0 didn't note the revision that it measured, so its figures count as outdated."""
    connection = op.get_bind()
    jobs = sa.table("jobs", sa.column("id"), sa.column("kind"), sa.column("result", _JSON))
    evaluations = sa.select(jobs.c.id, jobs.c.result).where(jobs.c.kind == "evaluate")
    for job_id, result in connection.execute(evaluations).all():
        if result and "revision" not in result:
            dated = result | {"revision": 0, "embedder": None}
            connection.execute(jobs.update().where(jobs.c.id == job_id).values(result=dated))


def _add_access_log() -> None:
    op.create_table(
        "access_log",
        sa.Column("id", _ID, nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("key_id", sa.BigInteger()),
        sa.Column("key_label", sa.Text()),
        sa.Column("action", sa.Text(), nullable=False),
        sa.Column("gallery_id", sa.BigInteger()),
        sa.Column("subject_id", _ID),
        sa.Column("request_id", sa.Text()),
        sa.ForeignKeyConstraint(
            ["subject_id"],
            ["subjects.id"],
            name=op.f("fk_access_log_subject_id"),
            ondelete="SET NULL",
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_access_log")),
    )
    op.create_index(op.f("ix_access_log_at"), "access_log", ["at"])
    op.create_index(op.f("ix_access_log_subject_id"), "access_log", ["subject_id"])


def _keep_pictures_of_visits() -> None:
    days = sa.Column("keep_pictures_days", sa.Double(), nullable=False, server_default="0")
    op.add_column("galleries", days)
    with op.batch_alter_table("visits") as visits:
        visits.add_column(sa.Column("image_id", _ID))
        visits.create_foreign_key(
            op.f("fk_visits_image_id"), "images", ["image_id"], ["id"], ondelete="SET NULL"
        )
    op.create_index(op.f("ix_visits_image_id"), "visits", ["image_id"])
    op.create_table(
        "pictures",
        sa.Column("id", _ID, nullable=False),
        sa.Column("uuid", sa.Text(), nullable=False),
        sa.Column("gallery_id", _ID, nullable=False),
        sa.Column("visit_id", _ID),
        sa.Column("shows", sa.Text(), nullable=False),
        sa.Column("grade", sa.Integer(), nullable=False),
        sa.Column("visitor", sa.Text()),
        sa.Column("space", sa.Text(), nullable=False),
        sa.Column("hour", sa.Integer(), nullable=False),
        sa.Column("spacer", sa.LargeBinary(), nullable=False),
        sa.Column("started_at", sa.Double(), nullable=False),
        sa.Column("ended_at", sa.Double(), nullable=False),
        sa.Column("source", sa.Text()),
        sa.Column("box", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("embedding_length", sa.Double(), nullable=False),
        sa.Column("vector", sa.LargeBinary(), nullable=False),
        sa.Column("content", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["gallery_id"],
            ["galleries.id"],
            name=op.f("fk_pictures_gallery_id"),
            ondelete="CASCADE",
        ),
        sa.ForeignKeyConstraint(
            ["visit_id"], ["visits.id"], name=op.f("fk_pictures_visit_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_pictures")),
        sa.UniqueConstraint("uuid", name=op.f("uq_pictures_uuid")),
    )
    for columns in ["gallery_id", "shows", "hour"], ["gallery_id", "visitor", "hour"], ["visit_id"]:
        op.create_index(op.f(f"ix_pictures_{'_'.join(columns)}"), "pictures", columns)
    # Only clear faces of unknown visitors were kept so far.
    same = "uuid, gallery_id, visit_id, visitor, space, hour, spacer, started_at, ended_at, source"
    op.execute(
        f"INSERT INTO pictures ({same}, box, vector, content, embedding_length, shows, grade) "
        f"SELECT {same}, box, vector, content, merit, 'unknown', 2 FROM unknown_faces ORDER BY id"
    )
    op.drop_table("unknown_faces")


def _add_cameras() -> None:
    op.create_table(
        "cameras",
        sa.Column("id", _ID, nullable=False),
        sa.Column("gallery_id", _ID, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("since", sa.Double(), nullable=False),
        sa.Column("renewed_at", sa.Double(), nullable=False),
        sa.Column("last_frame_at", sa.Double()),
        sa.Column("face_size", sa.Integer()),
        sa.Column("detail", sa.Text()),
        sa.ForeignKeyConstraint(
            ["gallery_id"],
            ["galleries.id"],
            name=op.f("fk_cameras_gallery_id"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_cameras")),
        sa.UniqueConstraint("gallery_id", "name", name=op.f("uq_cameras_gallery_id_name")),
    )


def _keep_one_log_of_changes() -> None:
    op.create_table(
        "change_log",
        sa.Column("id", _ID, nullable=False),
        sa.Column("gallery_id", _ID, nullable=False),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.Column("event", sa.Text(), nullable=False),
        sa.Column("subject_id", sa.BigInteger()),
        sa.Column("successor_id", sa.BigInteger()),
        sa.Column("oldest_revision", sa.BigInteger()),
        sa.Column("stamp", sa.BigInteger()),
        sa.ForeignKeyConstraint(
            ["gallery_id"],
            ["galleries.id"],
            name=op.f("fk_change_log_gallery_id"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_change_log")),
    )
    op.create_index(
        op.f("ix_change_log_gallery_id_revision"), "change_log", ["gallery_id", "revision"]
    )
    # The old rows can't tell a merge from an erasure, so each counts as an erasure.
    op.execute(
        "INSERT INTO change_log (gallery_id, revision, event, subject_id, oldest_revision) "
        "SELECT gallery_id, revision, "
        "CASE WHEN oldest_revision = 0 THEN 'emptied' ELSE 'erased' END, "
        "subject_id, oldest_revision FROM removals ORDER BY id"
    )
    op.execute(
        "INSERT INTO change_log (gallery_id, revision, event, stamp) "
        "SELECT gallery_id, revision, 'stamped', stamp FROM past_revisions ORDER BY id"
    )
    op.execute(
        "INSERT INTO change_log (gallery_id, revision, event) "
        "SELECT id, cutoff_revision, 'lapsed' FROM galleries WHERE cutoff_revision > 0 ORDER BY id"
    )
    op.drop_table("removals")
    op.drop_table("past_revisions")
    with op.batch_alter_table("galleries") as galleries:
        galleries.drop_column("cutoff_revision")
