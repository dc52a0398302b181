// The classes that describe timing.
