/*
 * @test
 * @summary wrong-result on JDK 21.0.0: Arrays.hashCode(array5) is 1003165765, but should be 1825230985.
 * @requires vm.compiler2.enabled & vm.gc.G1
 * @run main/othervm -XX:+UseG1GC -Xmx128m -Xbatch LongRotationByTheCounterIsVectorizedWrongly
 */

import java.util.Arrays;

public class LongRotationByTheCounterIsVectorizedWrongly {
    static final class Node { }
    static long[] array5;

    static Node test(int x1) {
        for (int i5 = 0; 0 < x1; i5 += 1) {
            array5[i5] = Long.rotateLeft(array5[i5], i5);
        }
        return null;
    }

    static void run() {
        long[] o8 = new long[65];
        Arrays.fill(o8, 2147483648L);
        array5 = o8;
        try { test(100); } catch (RuntimeException exception) { }
        if (Arrays.hashCode(array5) != 1825230985) throw new RuntimeException("Arrays.hashCode(array5) is " + Arrays.hashCode(array5) + ", but should be 1825230985");
    }

    public static void main(String[] arguments) {
        for (int i = 0; i < 20_000; i++) run();
    }
}
