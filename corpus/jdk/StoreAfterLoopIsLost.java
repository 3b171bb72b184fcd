/*
 * @test
 * @summary wrong-result on JDK 23.0.1: s6 is 0, but should be 2147483647.
 * @requires vm.compiler2.enabled & vm.gc.G1
 * @run main/othervm -XX:+UseG1GC -Xmx128m -Xbatch StoreAfterLoopIsLost
 */

public class StoreAfterLoopIsLost {
    static int s6;

    static void test(int x2) {
        s6 = 2147483647;
        for (int i6 = 0; i6 < 6000; i6 += 1) {
            s6 = s6 & x2;
        }
        s6 = 2147483647;
    }

    static void run() {
        s6 = 0;
        test(0);
        if (s6 != 2147483647) throw new RuntimeException("s6 is " + s6 + ", but should be 2147483647");
    }

    public static void main(String[] arguments) {
        for (int i = 0; i < 5_000; i++) run();
    }
}
