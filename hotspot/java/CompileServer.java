import java.io.BufferedReader;
import java.io.File;
import java.io.InputStreamReader;
import java.lang.ref.Reference;
import java.util.Arrays;
import java.util.List;
import javax.tools.JavaCompiler;
import javax.tools.StandardJavaFileManager;
import javax.tools.StandardLocation;
import javax.tools.ToolProvider;

/** One warm javac. Each line of input names a folder, whose sources it compiles in place. */
public final class CompileServer {
    public static void main(String[] arguments) throws Exception {
        JavaCompiler javac = ToolProvider.getSystemJavaCompiler();
        StandardJavaFileManager files = javac.getStandardFileManager(null, null, null);
        files.setLocation(StandardLocation.CLASS_PATH, List.of(new File(arguments[0])));
        List<String> options = List.of("-proc:none", "-nowarn", "-XDignore.symbol.file", "-XDstringConcat=inline");
        boolean hasRefersTo = Arrays.stream(Reference.class.getMethods()).anyMatch(m -> m.getName().equals("refersTo"));
        System.out.println("@@ ready " + hasRefersTo);
        BufferedReader requests = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = requests.readLine()) != null; ) {
            File folder = new File(line);
            files.setLocation(StandardLocation.CLASS_OUTPUT, List.of(folder));
            var sources = files.getJavaFileObjects(folder.listFiles(file -> file.getName().endsWith(".java")));
            System.out.println("@@ compiled " + javac.getTask(null, files, null, options, null, sources).call());
        }
    }
}
