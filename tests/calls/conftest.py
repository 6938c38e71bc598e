from made_up_calls import stored  # noqa: F401
