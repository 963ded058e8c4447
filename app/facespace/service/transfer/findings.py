"""An import's last step: the audit, among the photos that it brought."""

from facespace import vision
from facespace.errors import ExceedsMemory
from facespace.service.features.opening import open_gallery_for_job, repeated_after_switch
from facespace.service.jobs.lease import Lease
from facespace.service.recognition import auditing
from facespace.service.runtime.service import Service
from facespace.store import import_files


@repeated_after_switch
def audit_import(service: Service, lease: Lease) -> auditing.Findings | None:
    """None if the gallery is too large to audit, which is no reason to fail the import."""
    opened = open_gallery_for_job(service, lease)
    with service.read() as connection:
        image_ids = import_files.image_ids(connection, lease.job.id)
    try:
        return vision.patiently(lambda: auditing.findings(opened, among=image_ids))
    except ExceedsMemory:
        return None
