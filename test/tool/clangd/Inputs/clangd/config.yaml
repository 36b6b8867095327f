# The user's configuration, for client.py. Indexing the standard library would take most of each test's time.
Index:
  StandardLibrary: No
Diagnostics:
  UnusedIncludes: None
