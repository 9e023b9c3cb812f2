// Folds over a work-group, whose size is a power of two. They use no subgroups, so their bits depend on none's size.

shared float folded[GROUP];

float fold(float value, bool byMax) {
	barrier(); // the last result may still be being read
	folded[THREAD] = value;
	for (uint apart = GROUP / 2; apart > 0; apart /= 2) {
		barrier();
		if (THREAD < apart) {
			float a = folded[THREAD], b = folded[THREAD + apart];
			folded[THREAD] = byMax ? max(a, b) : a + b;
		}
	}
	barrier();
	return folded[0];
}

float groupSum(float value) { return fold(value, false); }
float groupMax(float value) { return fold(value, true); }
