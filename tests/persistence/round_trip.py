"""A transformer's way through a model file, without the file."""

import io
import json

import numpy as np

from kreinopt.persistence._codec import decode, encode


def encoded(value):
    arrays, file = {}, io.BytesIO()
    document = json.loads(json.dumps(encode(value, "it", arrays), allow_nan=False))
    np.savez(file, allow_pickle=False, **arrays)
    file.seek(0)
    return document, dict(np.load(file))


def restored(value):
    return decode(*encoded(value))


def with_parts(value, **changes):
    """Restored from a file in which these parts were changed."""
    document, arrays = encoded(value)
    document["object"][1].update(changes)
    return decode(document, arrays)
