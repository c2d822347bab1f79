implementing shapes_library;
float twice(float x) { return 2 * x; }
