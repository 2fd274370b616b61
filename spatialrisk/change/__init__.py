"""Change between two dates, and the emissions that go with it."""
