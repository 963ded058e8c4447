"""A watcher's MQTT topics, and the messages by which Home Assistant discovers them."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any
from urllib.parse import quote

_LAST_PERSON = "{{ value_json.display_name or value_json.subject or 'Someone unknown' }}"


@dataclass(frozen=True)
class Topics:
    gallery: str
    cameras: Sequence[str]
    discovery_prefix: str

    @property
    def status(self) -> str:
        return f"facespace/{_level(self.gallery)}/status"

    @property
    def client_id(self) -> str:
        """An id that survives a restart. With a new one, the old session's last will comes late."""
        return _id_of(self.gallery, *self.cameras)

    def of(self, camera: str, last_level: str) -> str:
        return f"facespace/{_level(self.gallery)}/{_level(camera)}/{last_level}"

    def discovery(self, *, pictures: bool) -> dict[str, str]:
        """Each topic's payload. An empty one deletes the entity that an earlier run made."""
        messages = {}
        for camera in self.cameras:
            device_id = _id_of(self.gallery, camera)
            device = {
                "identifiers": [device_id],
                "name": camera,
                "manufacturer": "Facespace",
                "model": "Camera",
                "sw_version": version("facespace"),
            }
            for component, entity in self._entities(camera).items():
                shared = {
                    "unique_id": f"{device_id}_{component}",
                    "device": device,
                    "availability_topic": self.status,
                    "qos": 1,
                }
                topic = f"{self.discovery_prefix}/{component}/{device_id}/config"
                wanted = pictures or component != "image"
                messages[topic] = json.dumps(entity | shared) if wanted else ""
        return messages

    def _entities(self, camera: str) -> dict[str, dict[str, Any]]:
        visit = self.of(camera, "visit")
        return {
            "event": {"name": "Visit", "state_topic": visit, "event_types": ["member", "unknown"]},
            "image": {
                "name": "Last picture",
                "image_topic": self.of(camera, "picture"),
                "content_type": "image/jpeg",
            },
            "sensor": {
                "name": "Last person",
                "state_topic": visit,
                "value_template": _LAST_PERSON,
                "icon": "mdi:account",
            },
            "binary_sensor": {
                "name": "Connectivity",
                "state_topic": self.of(camera, "status"),
                "device_class": "connectivity",
                "payload_on": "online",
                "payload_off": "offline",
            },
        }


def _level(name: str) -> str:
    """A name as one level of a topic. What MQTT gives a meaning to, or forbids, is escaped."""
    return "".join(
        each if each.isprintable() and each not in "%/+#" else quote(each, safe="") for each in name
    )


def _id_of(*names: str) -> str:
    return f"facespace_{hashlib.sha256(json.dumps(names).encode()).hexdigest()[:12]}"
