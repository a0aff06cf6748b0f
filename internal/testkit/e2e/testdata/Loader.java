import java.sql.*;
import java.util.*;

/** Copies the table orders into the table loaded by batches, and prints the SQLSTATE of each that fails. */
public class Loader {
    public static void main(String[] args) throws Exception {
        try (Connection conn = DriverManager.getConnection(args[0], args[1], args[2]);
             PreparedStatement insert = conn.prepareStatement("INSERT INTO loaded VALUES (?, ?, ?, ?, ?, ?)");
             ResultSet rows = conn.createStatement().executeQuery("SELECT * FROM orders ORDER BY id")) {
            conn.setAutoCommit(false);
            while (rows.next()) {
                for (int column = 1; column <= 6; column++) {
                    insert.setObject(column, rows.getObject(column));
                }
                insert.addBatch();
                if (rows.getRow() % 1000 != 0) {
                    continue;
                }
                try {
                    insert.executeBatch();
                    conn.commit();
                } catch (SQLException e) {
                    System.out.println(e.getSQLState());
                    conn.rollback();
                }
            }
        }
    }
}
