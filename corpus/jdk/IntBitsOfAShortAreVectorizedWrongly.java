/*
 * @test
 * @summary wrong-result on JDK 28.0.0: Arrays.hashCode(o13) is 236818975, but should be 658382879.
 * @requires vm.compiler2.enabled & vm.gc.G1
 * @run main/othervm -XX:+UseG1GC -Xmx128m -Xbatch IntBitsOfAShortAreVectorizedWrongly
 */

import java.util.Arrays;

public class IntBitsOfAShortAreVectorizedWrongly {
    static final short[] o13 = new short[257];
    static short[] array8;
    static int k16 = 257;

    static int test() {
        for (int i6 = 0; i6 < k16; i6 += 1) {
            array8[i6] = (short) Float.intBitsToFloat((int) o13[i6]);
        }
        return 0;
    }

    static void run() {
        Arrays.fill(o13, (short) 1);
        array8 = o13;
        test();
        if (Arrays.hashCode(o13) != 658382879) throw new RuntimeException("Arrays.hashCode(o13) is " + Arrays.hashCode(o13) + ", but should be 658382879");
    }

    public static void main(String[] arguments) {
        for (int i = 0; i < 20_000; i++) run();
    }
}
