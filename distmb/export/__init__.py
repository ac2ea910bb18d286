"""Results as files and pictures. The results themselves know nothing of formats."""
