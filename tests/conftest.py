from hypothesis import settings

# Seeded, and with no deadline, since a first call may compile.
settings.register_profile("fastcog", derandomize=True, deadline=None, database=None)
settings.load_profile("fastcog")
