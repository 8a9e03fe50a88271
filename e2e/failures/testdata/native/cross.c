#include "_cgo_export.h"

void cross(int n) { back(n); }
