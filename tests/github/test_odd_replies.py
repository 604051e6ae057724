def test_a_limit_that_resets_at_no_possible_time_is_an_unreadable_answer(web, github):
    github.fail("GET ", 200, x_ratelimit_reset="inf")
    assert "its answer cannot be read" in web.try_sync()["problem"]
    web.sync()
