"""A gallery as a client sees it."""

import secrets

from tests.support.photos import PATTERN_GALLERY, patterns
from tests.support.server import eventually, path_of


def ok(response, status=200):
    assert response.status_code == status, response.text
    return response.json() if response.content else None


def refusal(response):
    """Status and code of a well-formed problem document."""
    assert response.headers["content-type"] == "application/problem+json", response.text
    problem = response.json()
    assert problem["status"] == response.status_code
    assert problem["detail"]
    return response.status_code, problem["code"]


class Gallery:
    def __init__(self, client, name):
        self.client, self.name = client, name

    @classmethod
    def create(cls, client, name=None, **settings):
        # Without vowels and digits, a name can't hold a word or a number that a test looks for.
        name = name or "gallery-" + "".join(secrets.choice("bcdf") for _ in range(32))
        ok(client.post("/v1/galleries", json={"name": name, **settings}), 201)
        return cls(client, name)

    @classmethod
    def of_patterns(cls, client, people=0, name=None):
        """A closed-set pixel gallery, with subjects p0, p1..."""
        gallery = cls.create(client, name, **PATTERN_GALLERY)
        for person in range(people):
            gallery.add(f"p{person}", *patterns(person))
        return gallery

    def through(self, client):
        return Gallery(client, self.name)

    def request(self, method, *parts, **options):
        return self.client.request(method, path_of(self.name, *parts), **options)

    def get(self, *parts, **params):
        return ok(self.request("GET", *parts, params=params))

    def delete(self, *parts):
        ok(self.request("DELETE", *parts), 204)

    def enroll(self, subject, *photos, **form):
        files = [("image", (f"photo-{number}.img", each)) for number, each in enumerate(photos)]
        return self.request("POST", "enroll", data={"subject": subject, **form}, files=files)

    def add(self, subject, *photos, **form):
        return ok(self.enroll(subject, *photos, **form), 201)["images"]

    def send(self, route, photo, params=None, **form):
        return self.request("POST", route, files={"image": photo}, data=form, params=params)

    def identify(self, photo, **params):
        return ok(self.send("identify", photo, params))

    def who(self, photo):
        (only,) = self.identify(photo)["faces"]
        return only["subject"]

    def train(self, method=None, **params):
        return ok(self.request("POST", "train", json={"method": method, "params": params}))[
            "result"
        ]

    def upload(self, archive, params=None, *, roster=None, dry_run=False, **form):
        files = {"archive": archive} | ({} if roster is None else {"roster": roster})
        route = ["import", "dry-run"] if dry_run else ["import"]
        return self.request("POST", *route, files=files, data=form, params=params)

    def names(self):
        return [subject["name"] for subject in self.get("subjects", limit=10_000)["items"]]

    def settled(self):
        """The gallery, once none of its jobs is unfinished."""
        eventually(lambda: all(job["finished_at"] for job in self.get("jobs")["items"]))
        return self.get()
