public module units;
static const float inch = 2.5;
