import gc

from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

# A figure is thousands of objects. By default, collecting takes a sixth of the labs' tests.
gc.set_threshold(50_000)
