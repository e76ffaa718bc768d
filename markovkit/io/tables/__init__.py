"""Reading columns from text files, workbooks, Parquet files and data frames."""
