import java.lang.ref.WeakReference;

/** Methods whose slow paths, stubs and new objects have duties of their own. */
public class Stubs {
    static class Node {
        Node next, other;
        long number;
    }

    static long liveLongs(Node node, long x, long y) {
        long product = x * y;
        return node.next.number + product + x;
    }

    static void store(Node node, Node value) {
        node.next = value;
    }

    static Node made(Node value) {
        Node node = new Node();
        node.next = value;
        return node;
    }

    static void copy(Node[] from, Node[] to, int length) {
        System.arraycopy(from, 0, to, 0, length);
    }

    static void copyInts(int[] from, int[] to, int length) {
        System.arraycopy(from, 0, to, 0, length);
    }

    static void put(Object[] array, int index, Object value) {
        array[index] = value;
    }

    static int order(String one, String other) {
        return one.compareTo(other);
    }

    static int kind(Object value) {
        return value instanceof CharSequence ? value.toString().length() : value instanceof Comparable ? 1 : 2;
    }

    static void checkedCopy(Object[] from, Node[] to, int length) {
        System.arraycopy(from, 0, to, 0, length);
    }

    static boolean swap(java.util.concurrent.atomic.AtomicReference<Node> holder, Node expected, Node value) {
        return holder.compareAndSet(expected, value);
    }

    static Node[] array(int length) {
        return new Node[length];
    }

    static Node[] oneOrTwo(int number) {
        return new Node[(number & 1) + 1];
    }

    static Node[] partlySet(Node node) {
        Node[] nodes = new Node[300];
        nodes[0] = node;
        return nodes;
    }

    static boolean isUnchanged(Object holder, long offset) {
        Object loaded = UNSAFE.getObject(holder, offset);
        longArray();
        return loaded == UNSAFE.getObject(holder, offset);
    }

    static Node[] longArray() {
        return new Node[1000];
    }

    static Node[] shortArray() {
        return new Node[9];
    }

    static Node[] grown(Node[] nodes, int length) {
        return java.util.Arrays.copyOf(nodes, length);
    }

    static Object trapping(Node node, long number, boolean isRare) {
        Node next = node.next;
        long product = number * number;
        return isRare ? next.toString() + product : node;
    }

    static void lock(Node node) {
        synchronized (node) {
            node.number++;
        }
    }

    static Object atOffset(Object holder, long offset) {
        Object loaded = UNSAFE.getObject(holder, offset);
        longArray();
        return loaded;
    }

    static int intAtOffset(Object holder, long offset) {
        int loaded = UNSAFE.getInt(holder, offset);
        longArray();
        return loaded;
    }

    static Object constant() {
        return CONSTANT.next;
    }

    static void drop(WeakReference<Object> weak) {
        weak.clear();
    }

    static Object get(WeakReference<Object> weak) {
        return weak.get();
    }

    static int find(String text, String word) {
        return text.indexOf(word);
    }

    static String digits(int number) {
        return new StringBuilder().append("n").append(number).toString();
    }

    static final Node CONSTANT = new Node();
    static final sun.misc.Unsafe UNSAFE;

    static {
        try {
            var field = sun.misc.Unsafe.class.getDeclaredField("theUnsafe");
            field.setAccessible(true);
            UNSAFE = (sun.misc.Unsafe) field.get(null);
        } catch (ReflectiveOperationException failure) {
            throw new AssertionError(failure);
        }
    }

    public static void main(String[] arguments) {
        Node node = new Node();
        Node[] nodes = {node, node, node};
        int[] numbers = {1};
        Object[] objects = {node, node, node};
        var holder = new java.util.concurrent.atomic.AtomicReference<>(node);
        for (int round = 0; round < 12_000; round++) {
            store(node, node);
            liveLongs(node, round, 3);
            made(node);
            copy(nodes, nodes, round % 3);
            checkedCopy(objects, nodes, round % 3);
            swap(holder, node, node);
            array(round % 20);
            oneOrTwo(round);
            partlySet(node);
            isUnchanged(nodes, UNSAFE.arrayBaseOffset(Node[].class));
            longArray();
            shortArray();
            grown(nodes, round % 20);
            trapping(node, round, false);
            lock(node);
            atOffset(nodes, UNSAFE.arrayBaseOffset(Node[].class));
            intAtOffset(numbers, UNSAFE.arrayBaseOffset(int[].class));
            constant();
            drop(new WeakReference<>(node));
            get(new WeakReference<>(node));
            find("a text of some length, in which to look", round % 2 == 0 ? "length" : "of some length, in which");
            digits(round);
            copyInts(numbers, numbers, round % 2);
            put(objects, round % 3, node);
            order("one", round % 2 == 0 ? "other" : "on");
            kind(round % 4 == 0 ? "text" : round % 4 == 1 ? new StringBuilder() : round % 4 == 2 ? round : node);
        }
    }
}
