"""What an owner's page sends, without a browser."""

import base64

from tests.support.jobs import wait_for
from trocar.study import jobs

UPLOADS = "/api/owner/uploads/"
TUS = {"Tus-Resumable": "1.0.0"}


def begin_upload(client, name, size):
    described = {"filename": name, "filetype": "application/octet-stream"}
    metadata = ",".join(
        f"{k} {base64.b64encode(v.encode()).decode()}" for k, v in described.items()
    )
    return client.post(
        UPLOADS, headers=TUS | {"Upload-Length": str(size), "Upload-Metadata": metadata}
    )


def send_piece(client, url, offset, content):
    piece = {"Upload-Offset": str(offset), "Content-Type": "application/offset+octet-stream"}
    return client.patch(url, content=content, headers=TUS | piece)


def upload(client, name, content):
    url = begin_upload(client, name, len(content)).raise_for_status().headers["Location"]
    send_piece(client, url, 0, content).raise_for_status()
    return client.post("/api/owner/files", json={"upload": url.split("/")[-1]})


def job_of(study, reply):
    """The job that a reply leads to, once it is over."""
    number = int(reply.raise_for_status().json()["url"].removeprefix("/owner/jobs/"))
    return wait_for(study, jobs.get_job(study, number))
