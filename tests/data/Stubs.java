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

    static void checkedCopy(Object[] from, Node[] to, int length) {
        System.arraycopy(from, 0, to, 0, length);
    }

    static boolean swap(java.util.concurrent.atomic.AtomicReference<Node> holder, Node expected, Node value) {
        return holder.compareAndSet(expected, value);
    }

    public static void main(String[] arguments) {
        Node node = new Node();
        Node[] nodes = {node, node, node};
        Object[] objects = {node, node, node};
        var holder = new java.util.concurrent.atomic.AtomicReference<>(node);
        for (int round = 0; round < 12_000; round++) {
            store(node, node);
            liveLongs(node, round, 3);
            made(node);
            copy(nodes, nodes, round % 3);
            checkedCopy(objects, nodes, round % 3);
            swap(holder, node, node);
        }
    }
}
