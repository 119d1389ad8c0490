static void fetch(const int *a, int t, int row[16]) { for (int i = 0; i < 16; i++) row[i] = a[16 * t + i]; }
static void store(const int row[16], int t, int *b) { for (int i = 0; i < 16; i++) b[16 * t + i] = row[i]; }
void until(const int *a, int *b, int n, int stop) {
#pragma HLS interface m_axi port=a bundle=g0
#pragma HLS interface m_axi port=b bundle=g1
    for (int t = 0; t < n; t++) {
#pragma HLS dataflow
        int row[16];
        if (t == stop) break;
        fetch(a, t, row);
        store(row, t, b);
    }
}
