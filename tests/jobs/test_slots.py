import tempfile

import pytest

from phytostream.errors import InputError
from phytostream.jobs.address import locate
from phytostream.jobs.queue import connect, explained
from phytostream.jobs.slots import WorkerSlots


@pytest.fixture(params=["folder", "server"])
def address(request, tmp_path):
    return locate(tmp_path if request.param == "folder" else f"{request.getfixturevalue('postgres')}/slots")


def test_workers_with_temporary_folders_of_their_own_never_share_a_name(address, tmp_path, monkeypatch):
    with connect(address, create=True) as one, connect(address) as other:
        first = WorkerSlots(one).take()
        monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
        slots = WorkerSlots(other)
        second = slots.take()
        assert (first.name[-1], second.name[-1]) == ("1", "2")
        assert not slots.is_free(first.name)
        first.release()
        assert slots.is_free(first.name)
        second.release()


@pytest.mark.parametrize("taken_meanwhile", [False, True])
def test_after_a_lost_connection_a_worker_keeps_its_name_unless_another_has_it(postgres, taken_meanwhile):
    with connect(locate(f"{postgres}/lost"), create=True) as queue:
        slots = [WorkerSlots(queue).take()]
        with queue.connection() as server:
            server.exec_driver_sql(
                "SELECT pg_terminate_backend(pid, 10000) FROM pg_locks JOIN pg_database ON oid = database "
                "WHERE locktype = 'advisory' AND datname = 'lost'"
            )
        if taken_meanwhile:
            slots.append(WorkerSlots(queue).take())
        with pytest.raises(InputError, match="cannot use the job queue"), explained(queue.address):
            slots[0].hold()
        assert slots[0].hold() != taken_meanwhile
        for slot in slots:
            slot.release()
