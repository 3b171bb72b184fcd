import java.lang.ref.WeakReference;
import jdk.test.whitebox.WhiteBox;

/**
 * JDK-8394685: under ZGC, C2's Reference.clear() marks the referent that it drops. It fails from JDK 24 on:
 *
 * <pre>
 * javac -d classes WhiteBox.java ClearKeeps.java
 * java -Xbootclasspath/a:classes -XX:+UnlockDiagnosticVMOptions -XX:+WhiteBoxAPI -XX:+UseZGC -Xbatch \
 *      -XX:-TieredCompilation -XX:-UseOnStackReplacement -XX:CompileCommand=dontinline,ClearKeeps::drop ClearKeeps
 * </pre>
 */
public class ClearKeeps {
    static final class Slot extends WeakReference<long[]> { Slot(long[] v) { super(v); } }
    static long[] strong;

    static void drop(Slot s) { s.clear(); }

    public static void main(String[] args) {
        WhiteBox gc = new WhiteBox();
        for (int i = 0; i < 30_000; i++) drop(new Slot(new long[1]));
        strong = new long[4];
        Slot dropped = new Slot(strong), witness = new Slot(strong);
        gc.fullGC();                                   // all three are old now
        gc.concurrentGCAcquireControl0();
        strong = null;
        gc.concurrentGCRunTo0("AFTER MARKING STARTED");
        drop(dropped);
        gc.concurrentGCRunToIdle0();
        gc.concurrentGCReleaseControl0();
        boolean gone = witness.refersTo(null);
        System.out.println(gone ? "RESULT ok" : "RESULT FAIL: clear() kept the referent alive");
        System.exit(gone ? 0 : 1);
    }
}
