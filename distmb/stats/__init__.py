"""Independence tests (tests/) and local scores (scores/), and the counting beneath them."""
