static int layout() { return 2; }
int dense() { return layout(); }
