import java.io.ByteArrayOutputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.security.ProtectionDomain;
import java.util.HashMap;
import java.util.Map;

/** HotSpot's test interface. It binds to a class of the boot loader, which we write here so that one file is enough. */
final class WhiteBox {
    static final String NAME = "jdk/test/whitebox/WhiteBox", METHOD = "Ljava/lang/reflect/Executable;";
    static final String FLAG = "(Ljava/lang/String;", NUMBER = "VMFlag " + FLAG + ")Ljava/lang/Long;";
    static final String[] NUMBER_TYPES = {"Intx", "Uintx", "Int", "Uint", "Double", "SizeT"};
    static final String[] NATIVES = {
        "registerNatives ()V", "youngGC ()V", "fullGC ()V", "deoptimizeFrames (Z)I",
        "getObjectAddress0 (Ljava/lang/Object;)J", "isMethodCompiled0 (" + METHOD + "Z)Z",
        "deoptimizeMethod0 (" + METHOD + "Z)I", "enqueueMethodForCompilation0 (" + METHOD + "II)Z",
        "concurrentGCAcquireControl0 ()V", "concurrentGCReleaseControl0 ()V", "concurrentGCRunToIdle0 ()V",
        "concurrentGCRunTo0 (Ljava/lang/String;)Z", "clearInlineCaches0 (Z)V",
        "getBooleanVMFlag " + FLAG + ")Ljava/lang/Boolean;", "setBooleanVMFlag " + FLAG + "Z)V",
        "getIntx" + NUMBER, "setIntxVMFlag " + FLAG + "J)V", "getUintx" + NUMBER, "setUintxVMFlag " + FLAG + "J)V",
        "getDoubleVMFlag " + FLAG + ")Ljava/lang/Double;", "setDoubleVMFlag " + FLAG + "D)V",
        "getInt" + NUMBER, "setIntVMFlag " + FLAG + "J)V", "getUint" + NUMBER, "setUintVMFlag " + FLAG + "J)V",
        "isObjectInOldGen0 (Ljava/lang/Object;)Z", "getSizeT" + NUMBER, "setSizeTVMFlag " + FLAG + "J)V",
    };
    static final Map<String, Method> METHODS = new HashMap<>();
    static final int C2 = 4, NO_OSR = -1;
    static Object instance;

    static void open() throws IOException, ReflectiveOperationException {
        if (instance != null) return;
        Class<?> unsafe = Class.forName("jdk.internal.misc.Unsafe");
        Method define = Internals.opened(unsafe.getMethod("defineClass",
                String.class, byte[].class, int.class, int.class, ClassLoader.class, ProtectionDomain.class));
        Object definer = Internals.call(Internals.opened(unsafe.getMethod("getUnsafe")), null);
        byte[] file = classFile();
        Class<?> box = (Class<?>) Internals.call(define, definer, null, file, 0, file.length, null, null);
        for (Method method : box.getDeclaredMethods()) METHODS.put(method.getName(), Internals.opened(method));
        call("registerNatives");  // The JVM warns of each method that we have no use for.
        instance = OffHeap.UNSAFE.allocateInstance(box);
    }

    static byte[] classFile() throws IOException {
        final int utf8 = 1, klass = 7, java8 = 52, firstName = 5;
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        DataOutputStream out = new DataOutputStream(bytes);
        out.writeInt(0xCAFEBABE);
        out.writeInt(java8);
        out.writeShort(firstName + 2 * NATIVES.length);
        for (String text : (NAME + " java/lang/Object").split(" ")) {
            out.writeByte(utf8);
            out.writeUTF(text);
        }
        out.write(new byte[] {klass, 0, 1, klass, 0, 2});
        for (String text : String.join(" ", NATIVES).split(" ")) {
            out.writeByte(utf8);
            out.writeUTF(text);
        }
        // The class, its superclass, no interfaces and no fields.
        for (int word : new int[] {Modifier.PUBLIC, 3, 4, 0, 0, NATIVES.length}) out.writeShort(word);
        for (int i = 0; i < NATIVES.length; i++) {
            int modifiers = Modifier.PUBLIC | Modifier.NATIVE | (i == 0 ? Modifier.STATIC : 0);
            for (int word : new int[] {modifiers, firstName + 2 * i, firstName + 2 * i + 1, 0}) out.writeShort(word);
        }
        out.writeShort(0);
        return bytes.toByteArray();
    }

    static Object call(String name, Object... arguments) {
        return Internals.call(METHODS.get(name), instance, arguments);
    }

    static long addressOf(Object object) {
        return (Long) call("getObjectAddress0", object);
    }

    static boolean isCompiled(Method method) {
        return (Boolean) call("isMethodCompiled0", method, false);
    }

    static boolean hasOsrCode(Method method) {
        return (Boolean) call("isMethodCompiled0", method, true);
    }

    /** Under -Xbatch it returns when C2 is done. */
    static void compileAnew(Method method) {
        call("deoptimizeMethod0", method, false);
        call("enqueueMethodForCompilation0", method, C2, NO_OSR);
    }

    /** Takes a flag as on the command line, and returns the one that undoes it. One that the JVM lacks is ignored. */
    static String setFlag(String flag) {
        int equals = flag.indexOf('=');
        if (equals < 0) {
            String name = flag.substring("-XX:+".length());
            Object was = call("getBooleanVMFlag", name);
            call("setBooleanVMFlag", name, flag.startsWith("-XX:+"));
            return (Boolean.TRUE.equals(was) ? "-XX:+" : "-XX:-") + name;
        }
        String name = flag.substring("-XX:".length(), equals);
        for (String type : NUMBER_TYPES) {
            Object was = call("get" + type + "VMFlag", name);
            if (was == null) continue;
            String value = flag.substring(equals + 1);
            Object number = was instanceof Double ? (Object) Double.valueOf(value) : Long.valueOf(value);
            call("set" + type + "VMFlag", name, number);
            return "-XX:" + name + "=" + was;
        }
        return flag;
    }

    /** Returns the flags that undo these. */
    static String[] setFlags(String... flags) {
        String[] undoing = new String[flags.length];
        for (int i = 0; i < flags.length; i++) undoing[flags.length - 1 - i] = setFlag(flags[i]);
        return undoing;
    }
}
