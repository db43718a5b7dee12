"""Bodies are held in memory, so only so many bytes are taken at once."""

import asyncio

import pytest

from engplvm_api.middleware import Guard
from engplvm_services.errors import QueueFull

MEGABYTE = 10**6
SCOPE = {"type": "http", "path": "/v1/datasets", "headers": [(b"authorization", b"Bearer t")]}


def test_large_uploads_are_refused_only_while_others_are_held():
    async def scenario():
        done = asyncio.Event()

        async def read_and_hold(_scope, receive, _send):
            await receive()
            await done.wait()

        guard = Guard(read_and_hold, "t", max_upload_bytes=10 * MEGABYTE)

        def upload(megabytes):
            async def receive():
                return {"type": "http.request", "body": bytes(megabytes * MEGABYTE)}

            return asyncio.create_task(guard(SCOPE, receive, None))

        taken = [upload(10), upload(10), upload(1)]
        with pytest.raises(QueueFull):
            await asyncio.wait_for(upload(6), 5)
        done.set()
        await asyncio.gather(*taken)
        await upload(10)

    asyncio.run(scenario())
