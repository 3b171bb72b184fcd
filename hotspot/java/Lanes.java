import java.util.Arrays;

/** Vectors of ints, as arrays that never change. */
final class Lanes {
    static int[] load(int[] array, int index, int count) {
        int[] lanes = new int[count];
        System.arraycopy(array, index, lanes, 0, count);
        return lanes;
    }

    static void store(int[] array, int index, int[] lanes) {
        System.arraycopy(lanes, 0, array, index, lanes.length);
    }

    static int[] fill(int value, int count) {
        int[] lanes = new int[count];
        Arrays.fill(lanes, value);
        return lanes;
    }

    static int sum(int[] lanes) {
        int sum = 0;
        for (int lane : lanes) sum += lane;
        return sum;
    }

    static int[] combine(int[] a, char op, int[] b) {
        int[] lanes = new int[a.length];
        for (int i = 0; i < lanes.length; i++) {
            lanes[i] = op == '+' ? a[i] + b[i] : op == '-' ? a[i] - b[i] : op == '*' ? a[i] * b[i]
                    : op == '&' ? a[i] & b[i] : op == '|' ? a[i] | b[i] : a[i] ^ b[i];
        }
        return lanes;
    }
}
