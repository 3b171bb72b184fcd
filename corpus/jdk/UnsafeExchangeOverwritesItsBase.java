/*
 * @test
 * @summary crash on JDK 28.0.0: the card mark after getAndSetObject goes through the old value. It passes with -Xint.
 * @requires vm.compiler2.enabled & vm.gc.Shenandoah & jdk.version.major >= 25
 * @modules jdk.unsupported
 * @run main/othervm -XX:+UseShenandoahGC -XX:ShenandoahGCMode=generational -Xmx128m -Xbatch -XX:-TieredCompilation UnsafeExchangeOverwritesItsBase
 */

import java.lang.reflect.Field;
import sun.misc.Unsafe;

@SuppressWarnings({"deprecation", "removal"})
public class UnsafeExchangeOverwritesItsBase {
    static final class Node { Node next; }

    static final Unsafe UNSAFE;
    static final long NEXT;
    static Node node;

    static {
        try {
            Field field = Unsafe.class.getDeclaredField("theUnsafe");
            field.setAccessible(true);
            UNSAFE = (Unsafe) field.get(null);
            NEXT = UNSAFE.objectFieldOffset(Node.class.getDeclaredField("next"));
        } catch (ReflectiveOperationException refusal) {
            throw new ExceptionInInitializerError(refusal);
        }
    }

    static void test() {
        Node both = node;
        UNSAFE.getAndSetObject(java.util.Objects.requireNonNull(both), NEXT, both);
    }

    public static void main(String[] arguments) {
        for (int i = 0; i < 100_000; i++) {
            node = new Node();  // Its old value is null, whose card lies outside the table.
            test();
        }
    }
}
