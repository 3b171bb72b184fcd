/*
 * @test
 * @summary wrong-result on JDK 23.0.1: Arrays.hashCode(array10) is 1863759499, but should be 1095436491.
 * @requires vm.compiler2.enabled & vm.gc.G1
 * @run main/othervm -XX:+UseG1GC -Xmx128m -Xbatch BitCountIsTruncated
 */

import java.lang.reflect.Array;
import java.util.Arrays;

public class BitCountIsTruncated {
    static final class Node { }
    static float[] array9;
    static byte[] array10;

    static Node test() {
        for (int i7 = 0; i7 < 200; i7 += 1) {
            array10[i7] = (byte) Integer.bitCount((int) array9[i7]);
        }
        return null;
    }

    static void repeat(Object array, Object pattern) {
        int length = Array.getLength(array), done = Array.getLength(pattern);
        System.arraycopy(pattern, 0, array, 0, done);
        for (; done < length; done *= 2) System.arraycopy(array, 0, array, done, Math.min(done, length - done));
    }

    static void run() {
        float[] o7 = new float[200];
        byte[] o8 = new byte[200];
        repeat(o7, new float[] {0.375f, 8.75f, 2.5f, -1680567168.0f});
        Arrays.fill(o8, (byte) 0);
        array9 = o7;
        array10 = o8;
        test();
        if (Arrays.hashCode(array10) != 1095436491) throw new RuntimeException("Arrays.hashCode(array10) is " + Arrays.hashCode(array10) + ", but should be 1095436491");
    }

    public static void main(String[] arguments) {
        for (int i = 0; i < 20_000; i++) run();
    }
}
