"""From rows as they were collected to cases that a search may treat as independent."""
