"""The job queue, kept in the database so that any process can run or resume a job.

It knows no kind of job by name. Each kind is declared where its work is, as a `JobKind`.
"""
