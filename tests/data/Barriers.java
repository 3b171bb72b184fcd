import java.lang.ref.WeakReference;
import java.util.concurrent.atomic.AtomicReference;

/**
 * One small method for each kind of barrier. It allocates so little that no collection starts, so it runs to its end
 * even on most JVMs whose barriers are wrong.
 */
public class Barriers {
    static class Node {
        Node next;
        Object label;
        int value;
    }

    static Object load(Node node) {
        return node.label;
    }

    static int loadThrough(Node node) {
        return node.next.next.value;
    }

    static Object loadElement(Object[] array, int index) {
        return array[index];
    }

    static Object referent(WeakReference<Object> reference) {
        return reference.get();
    }

    static void store(Node node, Object label) {
        node.label = label;
    }

    static void storeElement(Object[] array, int index, Object element) {
        array[index] = element;
    }

    static boolean compareAndSet(AtomicReference<Object> cell, Object expected, Object value) {
        return cell.compareAndSet(expected, value);
    }

    static Object getAndSet(AtomicReference<Object> cell, Object value) {
        return cell.getAndSet(value);
    }

    static Node allocate(Node next) {
        Node node = new Node();
        node.next = next;
        return node;
    }

    /** Both nodes are live across the call, provided that it is not inlined. */
    static void acrossCall(Node node) {
        Node next = node.next;
        next.label = load(node);
        node.next = next;
    }

    public static void main(String[] args) {
        Node ring = new Node();
        ring.next = ring;
        Object label = new Object();
        Object[] array = {label, label};
        WeakReference<Object> reference = new WeakReference<>(label);
        AtomicReference<Object> cell = new AtomicReference<>(label);
        for (int i = 0; i < 20_000; i++) {
            store(ring, label);
            storeElement(array, i & 1, label);
            acrossCall(ring);
            boolean right = load(ring) == label
                    & loadThrough(ring) == 0
                    & loadElement(array, i & 1) == label
                    & referent(reference) == label
                    & compareAndSet(cell, label, ring)
                    & getAndSet(cell, label) == ring
                    & allocate(ring).next == ring;
            if (!right) {
                throw new AssertionError("wrong result in round " + i);
            }
        }
        System.out.println("done");
    }
}
