import asyncio

from tolka.pipeline.window import Window


async def waiting_for(window, *beams):
    tasks = [asyncio.create_task(window.take(each)) for each in beams]
    await asyncio.sleep(0)
    return tasks


async def test_a_narrow_search_does_not_overtake_a_wide_one():
    window = Window(4)
    await window.take(2)
    wide, narrow = await waiting_for(window, 8, 1)
    assert not wide.done() and not narrow.done()
    window.give_back(2)
    await wide
    assert not narrow.done()
    window.give_back(8)
    await narrow


async def test_a_cancelled_search_makes_way():
    window = Window(4)
    await window.take(2)
    wide, narrow = await waiting_for(window, 4, 1)
    wide.cancel()
    await narrow
    assert wide.cancelled()


async def test_a_search_that_is_cancelled_as_its_turn_comes_keeps_no_beams():
    window = Window(4)
    await window.take(4)
    first, second = await waiting_for(window, 4, 4)
    window.give_back(4)
    first.cancel()
    await second
    assert first.cancelled()
