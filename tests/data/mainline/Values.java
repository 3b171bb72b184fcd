import java.util.Arrays;
import java.util.Optional;

/** Value classes in flat fields, flat arrays, arguments and results. It needs --enable-preview. */
public class Values {
    static class Node { Node next; int number; }
    static value record Tagged(Node node, short tag) {}
    static value record Pair(Node left, Node right) {}
    static value record Point(int x, int y) {}
    static value record Box(Node node) { Node inner() { return node.next; } }
    static value record Nested(Box box, byte mark) {}
    static value record Wide(Node a, long b, Node c, double d, Node e, int f, Node g) {}
    static class Holder { Tagged tagged; Box box; Nested nested; Pair pair; Integer count; Optional<Node> maybe; }

    static void sink() {}
    static Node loadFlat(Holder holder) { return holder.tagged.node().next; }
    static void storeFlat(Holder holder, Node node) { holder.tagged = new Tagged(node, (short) 3); }
    static void copyFlat(Holder from, Holder to) { to.box = from.box; }
    static void clearFlat(Holder holder) { holder.nested = null; }
    static Holder newHolder(Node node) { Holder holder = new Holder(); holder.box = new Box(node); return holder; }
    static Node loadElement(Box[] boxes, int index) { return boxes[index].node(); }
    static void storeElement(Box[] boxes, int index, Node node) { boxes[index] = new Box(node); }
    static Object loadAny(Object[] array, int index) { return array[index]; }
    static void storeAny(Object[] array, int index, Object value) { array[index] = value; }
    static Box[] newArray(int length) { return new Box[length]; }
    static Box[] copyArray(Box[] boxes) { return Arrays.copyOf(boxes, boxes.length); }
    static int sum(Tagged[] all) {
        int sum = 0;
        for (Tagged each : all) sum += each == null ? 0 : each.node().number + each.tag();
        return sum;
    }
    static Node takes(Pair pair, int extra) { sink(); return extra > 0 ? pair.left().next : pair.right(); }
    static Node passes(Node node) { return takes(new Pair(node, node.next), 1); }
    static Node takesMany(Wide one, Wide other) { sink(); return one.f() > 0 ? one.g() : other.g().next; }
    static Node passesMany(Wide wide) { return takesMany(wide, wide); }
    static Pair returns(Node node) { return new Pair(node.next, node); }
    static Node receives(Node node) { return returns(node).left().next; }
    static Node callsOn(Box box) { return box.inner(); }
    static void buffers(Holder holder, Pair pair) { holder.pair = pair; }
    static boolean same(Object one, Object other) { return one == other; }
    static int boxes(Holder holder, Point point) { holder.count += point.x(); return holder.count; }
    static Node unwraps(Holder holder) { return holder.maybe.orElse(null); }

    public static void main(String[] arguments) {
        Node node = new Node();
        node.next = node;
        Holder holder = new Holder(), other = new Holder();
        holder.box = new Box(node);
        holder.count = 0;
        holder.maybe = Optional.of(node);
        Box[] boxes = new Box[8];
        Tagged[] tagged = {new Tagged(node, (short) 1), null, new Tagged(node, (short) 2)};
        Object[] objects = new Object[8];
        Wide wide = new Wide(node, 1, node, 2, node, 3, node);
        for (int round = 0; round < 12_000; round++) {
            Object[] any = round % 2 == 0 ? objects : boxes;
            storeFlat(holder, node);
            loadFlat(holder);
            copyFlat(holder, other);
            clearFlat(other);
            newHolder(node);
            storeElement(boxes, round & 7, node);
            loadElement(boxes, round & 7);
            storeAny(any, round & 7, holder.box);
            loadAny(any, round & 7);
            newArray(round & 15);
            copyArray(boxes);
            sum(tagged);
            passes(node);
            passesMany(wide);
            receives(node);
            callsOn(holder.box);
            buffers(holder, new Pair(node, node));
            same(holder.box, round % 2 == 0 ? node : boxes[0]);
            boxes(holder, new Point(1, 2));
            unwraps(holder);
        }
    }
}
