//! TableGen to records to a validated `Machine`. Names no instruction set.
