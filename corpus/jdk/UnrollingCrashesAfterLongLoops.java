/*
 * @test
 * @summary crash on JDK 21.0.0: SIGSEGV in PhaseIdealLoop::clone_loop_handle_data_uses <
 *          PhaseIdealLoop::clone_loop < PhaseIdealLoop::do_unroll, while C2 compiled
 *          UnrollingCrashesAfterLongLoops::test.
 * @requires vm.compiler2.enabled & vm.gc.G1 & jdk.version.major >= 21
 * @run main/othervm -XX:+UnlockDiagnosticVMOptions -XX:+IgnoreUnrecognizedVMOptions -XX:+UseG1GC -Xmx128m -Xbatch -XX:CompileThresholdScaling=0.02 -XX:+StressIGVN -XX:StressSeed=14689 UnrollingCrashesAfterLongLoops
 */

import java.util.Arrays;

public class UnrollingCrashesAfterLongLoops {
    static final class Node { }
    static final int[] o14 = new int[2];
    static int s2;
    static long k9 = 394L;
    static int k15 = 2;

    static Node test(long l1) {
        for (long i5 = k9; i5 > 0L; i5 += -2L) { }
        for (long i9 = 0L; l1 < 0L; i9 += 7L) { }
        s2 = 0;
        for (int i12 = 1; i12 < k15; i12 += 3) {
            o14[((i12 * -1) + 1) + 1] = 0;
        }
        return null;
    }

    static void run() {
        Arrays.fill(o14, 0);
        s2 = 3;
        test(0L);
    }

    public static void main(String[] arguments) {
        for (int i = 0; i < 300; i++) run();
    }
}
