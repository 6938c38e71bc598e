"""Quality control: from calls to numbers, to a verdict, and only then to figures."""
