"""Migrations from earlier saved formats, one module for each. Each reads its format as the next."""
