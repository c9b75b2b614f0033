"""The schema of `studies` in params.yaml. A plan gives its study's variants, before seeding."""
