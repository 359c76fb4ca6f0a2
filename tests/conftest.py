pytest_plugins = ["tests.fixtures.redis_server", "tests.fixtures.app", "tests.fixtures.service"]
