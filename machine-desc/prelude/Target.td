// The classes that a machine description is written in.
