import java.lang.reflect.Field;
import sun.misc.Unsafe;

/** Corrupts a reference, so that compiled code crashes on it or, with an argument, the collector does. */
public class Crash {
    static final class Node {
        Node next;
        int value;
    }

    static Object label(Node n) {
        return n.next.next.value > 0 ? "hunter2 in a constant" : n.next;
    }

    public static void main(String[] args) throws Exception {
        Field field = Unsafe.class.getDeclaredField("theUnsafe");
        field.setAccessible(true);
        Unsafe unsafe = (Unsafe) field.get(null);
        Node ring = new Node();
        ring.next = ring;
        for (int i = 0; i < 20_000; i++) {
            ring.value = i & 1;
            label(ring);
        }
        long offset = unsafe.objectFieldOffset(Node.class.getDeclaredField("next"));
        // Far outside the heap, and with its colour unchanged.
        unsafe.putLong(ring, offset, unsafe.getLong(ring, offset) ^ (1L << (Runtime.version().feature() < 24 ? 40 : 52)));
        if (args.length > 0) System.gc();
        System.out.println(label(ring));
    }
}
