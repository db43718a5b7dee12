from benchmarks.sharing import dense, memory_plan, on_ray


def test_actors_read_a_table_where_it_lies():
    table = dense(500_000, 50)
    (small, _), (large, _) = on_ray([(memory_plan, dense(1, 1)), (memory_plan, table)])
    baseline = max(megabytes for _, megabytes in small["reports"])
    for total, megabytes in large["reports"]:
        assert total == 500_000 * 50
        assert megabytes - baseline < table.values.nbytes / 1e6 / 4
