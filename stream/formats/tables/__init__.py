"""CSV, Excel and Parquet tables, as people save them."""
